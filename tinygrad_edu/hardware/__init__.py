"""The machine, as a script's opening lines ask about it: no GPU, and some threads."""

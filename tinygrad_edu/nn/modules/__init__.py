"""Modules hold parameters and call the functions in `nn.functional`. None knows a derivative."""

"""The public entry. Pages, commands and other programs all come in through `workspace`."""

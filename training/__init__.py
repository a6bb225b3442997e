"""The data and the script that make the tagger's weights. Not part of the wheel."""

"""The data and the script that make the taggers' weights. Not part of the wheel."""

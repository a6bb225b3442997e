"""The Altair charts, from plain data. Names are only ever data values, never expressions."""

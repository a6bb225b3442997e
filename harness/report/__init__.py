"""Each view's sentences, tables, examples and charts, for HTML, Streamlit and the terminal."""

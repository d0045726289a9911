"""One script for each page. Streamlit serves every file here, so shared code is in `parts`."""

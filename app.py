"""Sheetdock's pages. Start them with `sheetdock serve`, or with `streamlit run app.py`."""

from pages.parts.setup import run_app

run_app()

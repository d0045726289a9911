"""Workbooks for people to edit and upload: templates, tables, marked-up copies, rejected rows."""

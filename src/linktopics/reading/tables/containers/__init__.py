"""Files and objects as tables, whatever the columns mean."""

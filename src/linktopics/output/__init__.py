"""What is written for people and other programs: the report, tables, graphs and figures."""

"""How typical a day's weather is of lightning fires. Pure science: tables in, tables out."""

"""Tables: their sheets, headers, columns and values."""

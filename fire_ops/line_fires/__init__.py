"""Will a line start a fire, and would that fire grow? Two models, learned from fires that happened."""

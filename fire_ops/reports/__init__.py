"""What people read: maps, the bulletin, studies and exports."""

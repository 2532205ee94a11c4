"""What a fitted model says of its collection: groups, map, trends and cited works."""

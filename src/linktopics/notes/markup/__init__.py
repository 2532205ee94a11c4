"""What the parsers share: masking a tool's own syntax, and CommonMark's events with offsets."""

"""Writing suggested links into notes, only where that is known to be safe."""

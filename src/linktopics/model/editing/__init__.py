"""Acting on suggestions: where a link goes, writing it, dismissing it, and opening its note."""

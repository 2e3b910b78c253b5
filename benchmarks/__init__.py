"""Each module measures part of the product beside its peers."""

"""What views are made from."""

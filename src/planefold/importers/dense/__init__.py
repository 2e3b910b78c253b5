"""Reading a chain of dense layers as a Network."""

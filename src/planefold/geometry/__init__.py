"""Lines, contours, exact regions, slices and projections: arrays in, arrays out."""

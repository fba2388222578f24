"""A file's columns: the kind and the format of each, by which `hedgerow.values` reads them."""

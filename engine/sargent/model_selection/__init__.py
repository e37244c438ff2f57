"""Selection of k, and the tests of structure behind it."""

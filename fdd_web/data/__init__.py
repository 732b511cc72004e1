"""The Data screens: upload, the import screen, and a data set's trends, tags, cuts and files."""

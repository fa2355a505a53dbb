"""A fleet's policy: the parsed form in `model`, and its YAML format in `file`."""

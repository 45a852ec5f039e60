"""The file formats. Each defines a `Format`, which `cardiorules.readers.registry` lists."""

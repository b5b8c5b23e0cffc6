"""Reading documents through reader plugins, and writing them through writer plugins."""

"""Goals: found in what people say, tracked through what they say later, and opened or closed by their decisions."""

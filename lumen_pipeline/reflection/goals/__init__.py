"""Goals: found in what people say, followed through what they say later, and settled by their decisions."""

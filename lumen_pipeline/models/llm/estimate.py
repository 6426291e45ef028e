"""What a task would cost."""

from dataclasses import dataclass

from lumen_pipeline.models.llm.backend import Terms


@dataclass(frozen=True, slots=True)
class Load:
    items: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Load") -> "Load":
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return Load(self.items + other.items, self.calls + other.calls, *tokens)

    def cost(self, terms: Terms) -> float:
        return terms.price(self.input_tokens, self.output_tokens, terms.is_batched(self.calls))

"""Guesses a reply's next tokens from earlier text, which summaries often copy."""

MIN_MATCH = 2
MAX_DRAFT = 8


def draft(tokens: list[int]) -> list[int]:
    """What followed the best earlier match of the last tokens: more, the longer the match."""
    last = len(tokens) - 1
    best_length = best_end = 0
    end = tokens.index(tokens[last])
    while end < last:
        length = 1
        while length <= min(end, MAX_DRAFT - 1) and tokens[end - length] == tokens[last - length]:
            length += 1
        if length >= best_length:
            best_length, best_end = length, end
        end = tokens.index(tokens[last], end + 1)
    return tokens[best_end + 1 : best_end + 1 + best_length] if best_length >= MIN_MATCH else []

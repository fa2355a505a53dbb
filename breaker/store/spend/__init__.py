"""Daily spend totals, which commit with the actions that they count, and the reports made from them."""

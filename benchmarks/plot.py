"""A bar chart as SVG, for the manual."""

from html import escape

WIDTH, LABELS, ROW = 720, 270, 30
TEXT_STYLE = 'font-family="sans-serif" font-size="14" fill="#1f2937"'


def bars(title, values):
    scale = (WIDTH - LABELS - 70) / max(values.values())
    height = ROW * (len(values) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" {TEXT_STYLE}>',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="{LABELS}" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, value) in enumerate(values.items(), 2):
        line, length = row * ROW, round(value * scale)
        parts += [
            f'<text x="{LABELS - 10}" y="{line}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{line - 15}" width="{length}" height="20" fill="#2563eb"/>',
            f'<text x="{LABELS + length + 8}" y="{line}">{value:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])

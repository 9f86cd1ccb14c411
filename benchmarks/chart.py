"""The rows that compare whole commands, as an SVG of paired bars."""

from html import escape

from benchmarks.measuring import Row

ROW_HEIGHT = 74
BAR_SPACING = 21
LONGEST_BAR = 440


def chart(rows: list[Row]) -> str:
    parts = []
    for index, row in enumerate(rows):
        top = 26 + index * ROW_HEIGHT
        parts.append(f'<text x="16" y="{top}" font-weight="bold">{escape(row.work.replace("`", ""))}</text>')
        bars = [(row.ours, "pulumi-saga", "#5b4bc4"), (row.theirs, row.against, "#a9adb5")]
        for line, (value, label, colour) in enumerate(bars):
            y = top + 8 + line * BAR_SPACING
            width = LONGEST_BAR * value / max(row.ours, row.theirs)
            parts.append(f'<rect x="16" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>')
            parts.append(f'<text x="{width + 24:.0f}" y="{y + 13}">{value:.3g} {row.unit}, {escape(label)}</text>')
    size = f'width="720" height="{len(rows) * ROW_HEIGHT + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])

"""Draw the assets of the code location: python docs/asset_graph.py > docs/asset-graph.svg"""

from graphlib import TopologicalSorter

from lumen_pipeline.definitions import defs

WIDTH, HEIGHT, COLUMN, ROW, LEFT, TOP = 176, 42, 248, 68, 36, 62
COLOURS = ("#2f6f9f", "#2f8570", "#c8553d", "#7d5ba6", "#c98a16")


def draw() -> str:
    """A column for each group, in the order in which a run reaches them."""
    specs = {spec.key.to_user_string(): spec for spec in defs().resolve_all_asset_specs()}
    needs = {name: sorted(dep.asset_key.to_user_string() for dep in specs[name].deps) for name in sorted(specs)}
    groups: dict[str, list[str]] = {}
    for name in TopologicalSorter(needs).static_order():
        groups.setdefault(specs[name].group_name, []).append(name)
    # An edge that follows from two others would only clutter the picture.
    needs = {name: [each for each in up if not any(each in needs[other] for other in up)] for name, up in needs.items()}
    cells = {name: (column, row) for column, names in enumerate(groups.values()) for row, name in enumerate(names)}
    floor = TOP + ROW * max(map(len, groups.values()))
    width, height = 2 * LEFT + COLUMN * (len(groups) - 1) + WIDTH, floor + 36
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-size="14"'
        ' font-family="Inter, system-ui, sans-serif" text-anchor="middle">',
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">'
        '<path d="M0 0L8 4L0 8Z" fill="#8a877f"/></marker>',
        f'<rect width="{width}" height="{height}" rx="14" fill="#f7f4ee"/>',
    ]
    for column, (group, names) in enumerate(groups.items()):
        colour, x = COLOURS[column % len(COLOURS)], LEFT + COLUMN * column
        lines.append(f'<text x="{x + WIDTH // 2}" y="38" fill="{colour}" font-weight="600">{group}</text>')
        for row, name in enumerate(names):
            y = TOP + ROW * row
            for shift in (8, 4, 0) if specs[name].partitions_def else (0,):
                box = f'x="{x + shift}" y="{y - shift}" width="{WIDTH}" height="{HEIGHT}"'
                lines.append(f'<rect {box} rx="9" fill="#fffefb" stroke="{colour}"/>')
            lines.append(f'<text x="{x + WIDTH // 2}" y="{y + 26}" fill="#22252c">{name}</text>')
    for name, upstream in needs.items():
        for other in upstream:
            passed = list(groups.values())[cells[other][0] : cells[name][0]]
            below = TOP + ROW * max(map(len, passed), default=0)
            route = _route(cells[other], cells[name], below, 8 * bool(specs[name].partitions_def))
            lines.append(f'<path d="{route}" fill="none" stroke="#8a877f" stroke-width="1.3" marker-end="url(#tip)"/>')
    lines.append(
        f'<text x="{width // 2}" y="{height - 16}" font-size="12" fill="#6c6a65">A stack is built by month.</text>'
    )
    return "\n".join([*lines, "</svg>"])


def _route(start: tuple[int, int], end: tuple[int, int], below: int, stack: int) -> str:
    (x, y), (to_x, to_y) = ((LEFT + COLUMN * column, TOP + ROW * row) for column, row in (start, end))
    if start[0] == end[0] and start[1] + 1 == end[1]:
        return f"M{x + WIDTH // 2} {y + HEIGHT}V{to_y - stack}"
    if start[0] == end[0]:
        return f"M{x + WIDTH} {y + 21}h16V{to_y + 21}h-16"
    if start[0] + 1 == end[0]:
        return f"M{x + WIDTH} {y + 21}H{to_x - 40}V{to_y + 14}H{to_x}"
    return f"M{x + WIDTH // 2} {y + HEIGHT}V{below}H{to_x - 24}V{to_y + 28}H{to_x}"


if __name__ == "__main__":
    print(draw())

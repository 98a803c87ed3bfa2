"""Draws the ratios as bars."""

from peer import COMMIT
from ratios import Ratio

ROW, LEFT, WIDTH = 24, 250, 420


def draw(compared: list[Ratio]) -> str:
    scale = WIDTH / max((max(ratio.times, ratio.wanted) for ratio in compared), default=1)
    height = ROW * (len(compared) + 2)
    shapes = [f'<text x="10" y="{ROW - 6}">Times better than agent-sandbox at {COMMIT}, '
              'the dashed line. A black mark is the target.</text>']
    for row, ratio in enumerate(compared, 1):
        top = ROW * row + 8
        shapes += [
            f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{ratio.title}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{ratio.times * scale:.0f}" height="16" '
            f'fill="{"#4c9be8" if ratio.met else "#e8914c"}"/>',
            f'<rect x="{LEFT + ratio.wanted * scale:.0f}" y="{top - 2}" width="2" height="20"/>',
            f'<text x="{LEFT + WIDTH + 10}" y="{top + 13}">{ratio.times:.1f}x{"" if ratio.met else ", missed"}</text>']
    shapes.append(f'<path d="M{LEFT + scale:.0f} {ROW}V{height - 8}" stroke="black" stroke-dasharray="3"/>')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 100}" height="{height}" '
                      'font-family="sans-serif" font-size="13">', '<rect width="100%" height="100%" fill="white"/>',
                      *shapes, "</svg>\n"])

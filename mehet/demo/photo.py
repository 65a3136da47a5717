import io

from PIL import Image, ImageDraw


def cracked_hopper() -> bytes:
    """A drawing, so that the demo needs no picture of anyone's."""
    image = Image.new("RGB", (800, 600), "#d9cdbd")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 500, 800, 600), "#8a6a4a")
    draw.rounded_rectangle((300, 310, 500, 540), 18, "#2f3237")
    draw.ellipse((375, 380, 425, 430), "#b9bec6")
    draw.polygon([(240, 90), (560, 90), (460, 310), (340, 310)], "#b7cad4", "#5d717c", 4)
    draw.rounded_rectangle((228, 66, 572, 94), 8, "#2f3237")
    draw.line([(470, 94), (440, 150), (462, 178), (415, 232), (428, 270)], "#1c2327", 5)
    draw.line([(440, 150), (396, 166)], "#1c2327", 3)
    image.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()

import io

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

PDF = b"%PDF-1.4\n1 0 obj <<>> endobj\n%%EOF\n"


def photo(format="PNG", size=(640, 480), **options):
    Image.new("RGB", size, "peru").save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def upload(company, content=None, name="crack.png", agent="bot"):
    file = SimpleUploadedFile(name, photo() if content is None else content, "image/png")
    return company.api(agent).post("/api/v1/attachments", {"file": file})


def uploaded(company, *args, **options):
    response = upload(company, *args, **options)
    assert response.status_code == 201, response.content
    return response.json()["id"]

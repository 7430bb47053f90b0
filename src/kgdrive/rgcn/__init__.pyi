from .layer import Relations as Relations
from .layer import RGCNLayer as RGCNLayer

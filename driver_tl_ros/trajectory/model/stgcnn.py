# FORWARD
from driver_tl_ros.evaluation.papers.stgcnn import SocialStgcnn as SocialStgcnn

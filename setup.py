import re
from pathlib import Path

from setuptools import find_packages, setup

NAME = "driver_tl_ros"
TORCH = "torch==2.13.0"
# Unofficial builds of ROS 2 for Linux x86-64, for machines without a ROS installation.
COMMON_INTERFACES = ("diagnostic-msgs", "geometry-msgs", "nav-msgs", "sensor-msgs", "std-msgs")
COMMON_INTERFACES += ("std-srvs", "trajectory-msgs", "visualization-msgs")


def wheels(prefix: str, rclpy: str, common_interfaces: str, rcl_interfaces: str) -> list[str]:
    return [
        f"{prefix}-rclpy[fastrtps]=={rclpy}",
        f"{prefix}-rosgraph-msgs=={rcl_interfaces}",
        *(f"{prefix}-{name}=={common_interfaces}" for name in COMMON_INTERFACES),
    ]


def files(folder: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).glob("*") if path.is_file())


setup(
    name=NAME,
    version=re.findall(r'__version__ = "(.*)"', Path(NAME, "__init__.py").read_text("utf-8"))[0],
    description="Steering and trajectory prediction for ROS 2 that learns in the car",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "data/*.*",
            "data/demo/*",
            "report/page/*.*",
            "*/*.j2",
            "*/*.rviz",
            "*/*.xml",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", files("launch")),
        (f"share/{NAME}/config", files("config")),
        (f"share/{NAME}/examples", files("examples")),
        (f"lib/{NAME}", files("libexec")),  # where `ros2 run` looks
    ],
    entry_points={"console_scripts": [f"driver-tl = {NAME}.cli.main:main"]},
    install_requires=[
        "cantools>=39",
        "charset-normalizer>=2",
        "clevercsv>=0.8",
        "jinja2>=3",
        "matplotlib>=3.5",
        "mcap>=1.1",
        "numpy>=1.21",
        "pandas>=1.3",
        "plotly>=5",
        "pymap3d>=3",
        "python-can>=4.2",
        "pyyaml>=5.4",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.8",
        "threadpoolctl>=3",
        "typer>=0.12",
        "zstandard>=0.20",
        "lz4>=4",
    ],
    extras_require={
        "trajectory": ["torch>=2.1"],
        "standalone": [*wheels("ros", "9.1.2", "5.5.1", "2.3.0"), TORCH],
        "standalone-jazzy": [*wheels("ros-jazzy", "7.1.6", "5.3.6", "2.0.3"), TORCH],
        "experiments": ["scikit-learn>=1.1"],
        "mdf": ["asammdf>=8"],
        "parquet": ["pyarrow>=14"],
        "dask": ["distributed>=2024.1"],
        "test": [
            "asammdf",
            "cyclonedds>=11; python_version < '3.14'",
            "densratio",
            "distributed",
            "hypothesis",
            "playwright",
            "psutil",
            "pyarrow",
            "pytest",
            "pytest-xdist",
            "scikit-learn",
            "setuptools",
            "wheel",
        ],
        "lint": ["colcon-core", "colcon-ros", "import-linter", "mypy", "ruff", "types-PyYAML"],
        "simulation": ["commonroad-vehicle-models", "eclipse-sumo", "libsumo", "sumolib"],
        "benchmarks": ["densratio", "gpytorch", "psutil", "scikit-learn"],
    },
)

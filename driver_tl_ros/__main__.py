"""`python -m driver_tl_ros` is `driver-tl`."""

from driver_tl_ros.cli.main import main

if __name__ == "__main__":
    main()

import argparse
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from demo import setup, story
from kube import Cluster, Failure

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev demo", allow_abbrev=False)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--kubeconfig", type=Path, metavar="FILE", help="use this cluster, in a new namespace")
    where.add_argument("--local", choices=["node", "control"], help=argparse.SUPPRESS)
    parser.add_argument("--image", metavar="BUSYBOX", help=f"a busybox image (default: {setup.PUBLIC_BUSYBOX})")
    parser.add_argument("--storage-class", metavar="NAME", help="for the workspace (default: the cluster's)")
    parser.add_argument("--binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.kubeconfig and not arguments.kubeconfig.is_file():
        parser.error(f"--kubeconfig: {arguments.kubeconfig} is not a file")
    return arguments


def ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def tell(arguments: argparse.Namespace) -> None:
    cluster = Cluster(arguments.kubeconfig)
    with ExitStack() as cleanup:
        try:
            if arguments.local:
                stage = setup.on_local_cluster(cluster, arguments.binary, cleanup, real_pods=arguments.local == "node")
            else:
                stage = setup.on_own_cluster(cluster, arguments.binary, cleanup, arguments.image,
                                             arguments.storage_class)
            story.tell(stage)
        finally:
            # A second Ctrl-C must not leave things behind.
            ignore_stop_signals()


def main() -> int:
    arguments = parse_arguments()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        if arguments.check_arguments:
            setup.check_own_cluster(Cluster(arguments.kubeconfig), arguments.storage_class)
        else:
            tell(arguments)
    except Failure as failure:
        print(f"\ndemo: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ndemo: interrupted", file=sys.stderr)
        return 130
    return 0


sys.exit(main())

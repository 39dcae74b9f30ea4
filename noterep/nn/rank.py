"""One Horovod rank's process. It reads its plan from standard input, and ends when that closes."""

import os
import pickle
import sys
import threading

from noterep.core.errors import InputError, portable

FAILED, PEER_FAILED = 70, 75  # exit statuses; with the first, the cause has been recorded


def main() -> None:
    plan, rank = pickle.load(sys.stdin.buffer), int(os.environ["HOROVOD_RANK"])
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        from noterep.nn.loop import train

        import horovod.tensorflow as hvd  # isort: skip

        hvd.init()
        train(plan, rank)
        hvd.shutdown()
    except Exception as error:
        if any(sign in str(error) for sign in ("Horovod has been shut down", "gloo/transport")):
            print(f"Rank {rank} lost the others.", file=sys.stderr, flush=True)
            os._exit(PEER_FAILED)
        safe = portable(error)
        plan.record_failure(rank, str(safe), is_input=isinstance(safe, InputError))
        os._exit(FAILED)  # an orderly exit would wait for the other ranks


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(PEER_FAILED)


if __name__ == "__main__":
    main()

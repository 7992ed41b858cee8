"""The platform, whose one job is to name the worker."""

from vllm.platforms.interface import Platform, PlatformEnum


class NoDevice(Platform):
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"

    @classmethod
    def check_and_update_config(cls, vllm_config):
        vllm_config.parallel_config.worker_cls = "forward_pass.worker.SleepingWorker"

    @classmethod
    def update_block_size_for_backend(cls, vllm_config):
        """There is no attention kernel to suit."""

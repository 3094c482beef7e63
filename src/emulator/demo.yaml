# What `--demo` and a bare `gcap emulator` start with. Every figure is made up.
version: 1

inventory:
  - {zone: us-central1-b, hardware: a3-ultragpu-8g, count: 32, from: +19d}
  - {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 16, from: +6d, until: +40d}
  - {zone: us-south1-b, hardware: a3-ultragpu-8g, count: 48, from: +41d}
  - {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 4}
  - {zone: europe-west1-b, hardware: a3-ultragpu-8g, count: 16}
  - {zone: europe-west4-a, hardware: a3-ultragpu-8g, count: 24, from: +27d}
  - {zone: asia-south1-b, hardware: a3-ultragpu-8g, count: 8, from: +9d, until: +18d}
  - {zone: asia-south2-c, hardware: a3-ultragpu-8g, count: 8, until: +20d}

  - {zone: us-central1-b, hardware: a4-highgpu-8g, count: 48, from: +33d}
  - {zone: us-east1-b, hardware: a4-highgpu-8g, count: 8, from: +12d}
  - {zone: us-east1-d, hardware: a4-highgpu-8g, count: 16, from: +24d}
  - {zone: us-west3-b, hardware: a4-highgpu-8g, count: 4}
  - {zone: europe-north1-c, hardware: a4-highgpu-8g, count: 16, from: +7d}
  - {zone: asia-southeast1-b, hardware: a4-highgpu-8g, count: 32, from: +50d}

  - {zone: us-central1-a, hardware: a3-megagpu-8g, count: 80, from: +10d}
  - {zone: us-central1-c, hardware: a3-megagpu-8g, count: 16}
  - {zone: us-west1-a, hardware: a3-megagpu-8g, count: 32, from: +5d}
  - {zone: europe-west4-b, hardware: a3-megagpu-8g, count: 64, from: +15d}
  - {zone: us-central1-a, hardware: a3-highgpu-8g, count: 32}
  - {zone: us-east4-a, hardware: a3-highgpu-8g, count: 64, from: +8d}
  - {zone: europe-west1-c, hardware: a3-highgpu-8g, count: 16, from: +21d}
  - {zone: asia-south1-c, hardware: a3-edgegpu-8g, count: 16, from: +6d}

  - {zone: us-central1-a, hardware: h4d-standard-192, count: 256}
  - {zone: us-central1-a, hardware: h4d-highmem-192, count: 256}
  - {zone: europe-west4-b, hardware: h4d-highmem-192, count: 128, from: +14d}
  - {zone: europe-west4-b, hardware: h4d-highmem-192-lssd, count: 64}

  - {zone: us-east5-a, hardware: V6E, count: 512, from: +3d}
  - {zone: us-east5-b, hardware: V6E, count: 256, from: +11d}
  - {zone: us-central1-b, hardware: V6E, count: 64}
  - {zone: us-east1-d, hardware: V6E, count: 1024, from: +45d}
  - {zone: europe-west4-a, hardware: V6E, count: 256, from: +20d, until: +70d}
  - {zone: asia-northeast1-b, hardware: V6E, count: 32}
  - {zone: us-central1-a, hardware: V5P, count: 1024, from: +16d}
  - {zone: us-east5-a, hardware: V5P, count: 256}
  - {zone: us-central1-a, hardware: V5E, count: 64}
  - {zone: us-west4-b, hardware: V5E, count: 256}
  - {zone: us-central1-c, hardware: TPU7X, count: 256, from: +30d}

  # Small blocks, as other customers' windows leave them.
  - {zone: us-central1-b, hardware: a3-ultragpu-8g, count: 2, from: +5d, until: +13d}
  - {zone: us-central1-b, hardware: a3-ultragpu-8g, count: 4, from: +9d, until: +16d}
  - {zone: us-central1-b, hardware: a3-ultragpu-8g, count: 32, from: +36d, until: +47d}
  - {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 16, from: +22d, until: +29d}
  - {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 2, from: +46d, until: +58d}
  - {zone: us-south1-b, hardware: a3-ultragpu-8g, count: 1, from: +7d, until: +21d}
  - {zone: us-south1-b, hardware: a3-ultragpu-8g, count: 4, from: +15d, until: +19d}
  - {zone: us-south1-b, hardware: a3-ultragpu-8g, count: 2, from: +30d, until: +41d}
  - {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 12, from: +26d, until: +33d}
  - {zone: europe-west1-b, hardware: a3-ultragpu-8g, count: 16, from: +48d, until: +57d}
  - {zone: europe-west4-a, hardware: a3-ultragpu-8g, count: 4, from: +12d, until: +22d}
  - {zone: asia-south1-b, hardware: a3-ultragpu-8g, count: 2, from: +18d, until: +31d}
  - {zone: asia-south1-b, hardware: a3-ultragpu-8g, count: 4, from: +43d, until: +52d}
  - {zone: asia-south2-c, hardware: a3-ultragpu-8g, count: 1, from: +20d, until: +38d}
  - {zone: asia-south2-c, hardware: a3-ultragpu-8g, count: 16, from: +54d, until: +63d}
  - {zone: us-east1-d, hardware: V6E, count: 8, from: +6d, until: +22d}
  - {zone: us-east1-d, hardware: V6E, count: 32, from: +28d, until: +39d}
  - {zone: us-central1-b, hardware: V6E, count: 64, from: +50d, until: +62d}
  - {zone: us-south1-ai1b, hardware: V6E, count: 16, from: +30d, until: +55d}
  - {zone: us-south1-ai1b, hardware: V6E, count: 128, from: +84d, until: +96d}
  - {zone: europe-west4-a, hardware: V6E, count: 16, from: +78d, until: +101d}
  - {zone: southamerica-west1-a, hardware: V6E, count: 4, from: +9d, until: +40d}
  - {zone: southamerica-west1-a, hardware: V6E, count: 32, from: +66d, until: +79d}

spot:
  - {zone: us-central1-a, obtainability: 0.9, uptime: 1h, count: 60,
     families: [e2, n1, n2, c3, g2, a2-highgpu, a2-megagpu, a2-ultragpu, a3-highgpu, a3-megagpu],
     unit_prices: {e2: 0.01, n1: 0.01, n2: 0.015, c3: 0.017,
                   g2: 0.055, a2-highgpu: 1.15, a2-megagpu: 1.1, a2-ultragpu: 1.6, a3-highgpu: 2.6, a3-megagpu: 2.8}}
  - {zone: us-central1-b, obtainability: 0.3, uptime: 10m, count: 24,
     families: [g4, a3-ultragpu, a4],
     unit_prices: {g4: 0.021, a3-ultragpu: 3.4, a4: 4.5}}
  - {zone: us-central1-c, obtainability: 0.8, uptime: 1h,
     families: [e2, n1, n2, c3, g2, a2-highgpu, a3-highgpu],
     unit_prices: {e2: 0.01, n1: 0.01, n2: 0.015, c3: 0.017,
                   g2: 0.055, a2-highgpu: 1.15, a3-highgpu: 2.6}}
  - {zone: us-east1-b, obtainability: 0.6, uptime: 10m,
     families: [e2, n1, n2, c3, g2, a2-highgpu, a4],
     unit_prices: {e2: 0.008, n1: 0.008, n2: 0.012, c3: 0.0136,
                   g2: 0.044, a2-highgpu: 0.92, a4: 3.6}}
  - {zone: us-east4-a, obtainability: 0.9, uptime: 10m,
     families: [e2, n1, n2, c3, g2, a3-highgpu, a3-megagpu],
     unit_prices: {e2: 0.0114, n1: 0.0114, n2: 0.0171, c3: 0.0194,
                   g2: 0.0627, a3-highgpu: 2.96, a3-megagpu: 3.19}}
  - {zone: us-west1-a, obtainability: 0.2, uptime: 1m,
     families: [e2, n1, n2, c3, g2, a3-highgpu],
     unit_prices: {e2: 0.007, n1: 0.007, n2: 0.0105, c3: 0.0119,
                   g2: 0.0385, a3-highgpu: 1.82}}
  - {zone: europe-west1-b, obtainability: 0.5, uptime: 10m,
     families: [e2, n1, n2, c3, g2, a3-megagpu, a3-ultragpu],
     unit_prices: {e2: 0.009, n1: 0.009, n2: 0.0135, c3: 0.0153,
                   g2: 0.0495, a3-megagpu: 2.52, a3-ultragpu: 3.06}}
  - {zone: europe-west2-a, obtainability: 0.7, uptime: 1h,
     families: [e2, n1, n2, c3, g2],
     unit_prices: {e2: 0.012, n1: 0.012, n2: 0.018, c3: 0.0204,
                   g2: 0.066}}
  - {zone: europe-west3-b, obtainability: 0.8, uptime: 10m, count: 2,
     families: [e2, n1, n2, c3, g2],
     unit_prices: {e2: 0.011, n1: 0.011, n2: 0.0165, c3: 0.0187,
                   g2: 0.0605}}
  - {zone: europe-west4-b, obtainability: 1.0, uptime: 1h, count: 200,
     families: [e2, n1, n2, c3, g2, g4, a2-highgpu, a3-highgpu],
     unit_prices: {e2: 0.0124, n1: 0.0124, n2: 0.0186, c3: 0.0211,
                   g2: 0.0682, g4: 0.026, a2-highgpu: 1.43, a3-highgpu: 3.22}}
  - {zone: asia-south1-c, obtainability: 0.4, uptime: 10m, count: 16,
     families: [e2, n1, n2, c3, a3-edgegpu],
     unit_prices: {e2: 0.0095, n1: 0.0095, n2: 0.0142, c3: 0.0162,
                   a3-edgegpu: 2.56}}
  - {zone: asia-southeast1-b, obtainability: 0.4, uptime: 1m,
     families: [e2, n1, n2, c3, g2, a2-highgpu, a3-highgpu],
     unit_prices: {e2: 0.011, n1: 0.011, n2: 0.0165, c3: 0.0187,
                   g2: 0.0605, a2-highgpu: 1.26, a3-highgpu: 2.86}}

requests:
  - {name: eval, zone: us-east5-a, hardware: V6E, count: 64, start: +9d, duration: 7d, created: -5h}
  - {name: finetune, zone: europe-west1-b, hardware: a3-ultragpu-8g, count: 12, start: -3d, duration: 14d, share_with: [team-vision]}
  - {name: pretrain, zone: us-central1-b, hardware: a4-highgpu-8g, count: 32, start: +45d, duration: 30d, share_with: [team-vision]}
  - {name: sweep, zone: us-west1-a, hardware: a3-megagpu-8g, count: 4, start: +20d, duration: 3d, state: CANCELLED}
  - {name: peak, zone: us-central1-a, hardware: n2-standard-32, count: 100, start: +70d, duration: 30d, calendar: false}

reservations:
  - {name: serving, zone: us-east1-c, hardware: n1-standard-8, count: 4, description: speech models,
     gpus: {nvidia-tesla-t4: 2}, local_ssds: [NVME], min_cpu_platform: Intel Skylake}

use:
  - {reservation: finetune, count: 9, health: healthy, maintenance: +6d}
  - {reservation: serving, count: 1}

cloud_quotas: true
quotas:
  - {metric: PREEMPTIBLE_NVIDIA_T4_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_P4_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_V100_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_A100_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_A100_80GB_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_H100_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_H100_MEGA_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_RTX_PRO_6000_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_H200_GPUS, limit: 64}
  - {metric: PREEMPTIBLE_NVIDIA_B200_GPUS, limit: 64}
  - {metric: NVIDIA_T4_GPUS, limit: 64}
  - {metric: NVIDIA_P4_GPUS, limit: 64}
  - {metric: NVIDIA_V100_GPUS, limit: 64}
  - {metric: NVIDIA_A100_GPUS, limit: 64}
  - {metric: NVIDIA_A100_80GB_GPUS, limit: 64}
  - {metric: NVIDIA_L4_GPUS, limit: 64}
  - {metric: NVIDIA_H100, limit: 64}
  - {metric: NVIDIA_RTX_PRO_6000, limit: 64}
  - {metric: PREEMPTIBLE_TPU_V6E, limit: 1024}
  - {metric: PREEMPTIBLE_TPU_V5P, limit: 1024}
  - {metric: PREEMPTIBLE_TPU7X, limit: 64}
  - {metric: PREEMPTIBLE_CPUS, limit: 0}
  - {metric: CPUS, limit: 2400}
  - {region: europe-west3, metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 4, usage: 3}
  - {region: us-central1, metric: IN_USE_ADDRESSES, limit: 8, usage: 1}
  - {project: team-vision, region: europe-west1, metric: IN_USE_ADDRESSES, limit: 4, usage: 2}

instances:
  - {name: trainer-1, zone: europe-west1-b, machine_type: a3-ultragpu-8g}

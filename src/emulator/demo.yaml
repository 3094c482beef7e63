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
     prices: {n2-standard-2: 0.030, n2-standard-4: 0.060, g2: 0.35, a3: 21.0, a4: 36.0}}
  - {zone: us-central1-c, obtainability: 0.8, uptime: 1h,
     prices: {n2-standard-2: 0.030, n2-standard-4: 0.060, g2: 0.35, a3: 21.0, a4: 36.0}}
  - {zone: us-east1-b, obtainability: 0.6, uptime: 10m,
     prices: {n2-standard-2: 0.024, n2-standard-4: 0.048, g2: 0.28, a3: 16.8, a4: 28.8}}
  - {zone: us-east4-a, obtainability: 0.9, uptime: 10m,
     prices: {n2-standard-2: 0.034, n2-standard-4: 0.069, g2: 0.40, a3: 24.1, a4: 41.4}}
  - {zone: us-west1-a, obtainability: 0.2, uptime: 1m,
     prices: {n2-standard-2: 0.021, n2-standard-4: 0.042, g2: 0.24, a3: 14.7, a4: 25.2}}
  - {zone: europe-west1-b, obtainability: 0.5, uptime: 10m,
     prices: {n2-standard-2: 0.027, n2-standard-4: 0.054, g2: 0.32, a3: 18.9, a4: 32.4}}
  - {zone: europe-west4-b, obtainability: 1.0, uptime: 1h, count: 200,
     prices: {n2-standard-2: 0.037, n2-standard-4: 0.075, g2: 0.44, a3: 26.2, a4: 45.0}}
  - {zone: asia-southeast1-b, obtainability: 0.4, uptime: 1m,
     prices: {n2-standard-2: 0.033, n2-standard-4: 0.066, g2: 0.39, a3: 23.1, a4: 39.6}}

requests:
  - {name: eval, zone: us-east5-a, hardware: V6E, count: 64, start: +9d, duration: 7d, created: -5h}
  - {name: finetune, zone: europe-west1-b, hardware: a3-ultragpu-8g, count: 12, start: -3d, duration: 14d}
  - {name: pretrain, zone: us-central1-b, hardware: a4-highgpu-8g, count: 32, start: +45d, duration: 30d, share_with: [team-vision]}
  - {name: sweep, zone: us-west1-a, hardware: a3-megagpu-8g, count: 4, start: +20d, duration: 3d, state: CANCELLED}
  - {name: peak, zone: us-central1-a, hardware: n2-standard-32, count: 100, start: +70d, duration: 30d, calendar: false}

use:
  - {reservation: finetune, count: 9, health: healthy}

instances:
  - {name: trainer-1, zone: europe-west1-b, machine_type: a3-ultragpu-8g}

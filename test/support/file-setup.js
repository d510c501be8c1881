// Gives a test file its worker's Redis, emptied: an audit scans every key, and would pay for those of all earlier files.
import { Redis } from 'ioredis';

process.env.TEST_REDIS_URL = process.env.TEST_REDIS_URLS.split(',')[process.env.JEST_WORKER_ID - 1];

const redis = new Redis(process.env.TEST_REDIS_URL);
await redis.flushall();
redis.disconnect();

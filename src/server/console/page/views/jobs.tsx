import type { FailedJob } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { discardJob, retryJob } from '../actions/jobs.js';
import { Page, Panel } from '../components/layout.js';
import { List } from '../components/list.js';
import { Badge, Text, Time } from '../components/values.js';
import { counted } from '../format.js';

const LONGEST_CAUSE = 300;

function inPlainWords(cause: string): string {
  const plain = cause
    .replace(/^invalid: /, '')
    .replaceAll(
      '(hidden) is not a known field',
      'it has an unknown field, whose name is not shown in case it is a code',
    );
  return plain.length > LONGEST_CAUSE ? `${plain.slice(0, LONGEST_CAUSE)}…` : plain;
}

/** All of them, or those that have an id or hold a command with it. */
export function FailedJobs({ id }: { id?: string }) {
  return (
    <Panel title="Failed and malformed jobs">
      <List<FailedJob>
        name="jobs"
        // Each read opens the jobs, which may be large.
        everyMs={5_000}
        read={(reader) => (paging) => reader.get('failed-jobs', { id, ...paging })}
        keyOf={({ jobId }) => jobId}
        empty="None."
        columns={[
          [
            'Job',
            ({ jobId, name, commandIds: ids }) => (
              <>
                <Text>{`${name} ${ids.length > 1 ? `of ${counted(ids.length, 'command')}` : (ids[0] ?? '')}`}</Text>
                <div class="about">
                  Job <Text>{jobId}</Text>
                </div>
              </>
            ),
          ],
          ['State', ({ malformed }) => <Badge>{malformed ? 'malformed' : 'failed'}</Badge>],
          ['Failed', ({ failedAt }) => <Time at={failedAt} />],
          ['Cause', ({ cause }) => <Text>{inPlainWords(cause)}</Text>, 'wide'],
          [
            'Actions',
            (job) => (
              <>
                <Act on={!job.malformed && retryJob(job)} />
                <Act on={discardJob(job)} />
              </>
            ),
            'buttons',
          ],
        ]}
      />
    </Panel>
  );
}

export const JobView = ({ id }: { id: string }) => (
  <Page kind="Job" title={id}>
    <FailedJobs id={id} />
  </Page>
);

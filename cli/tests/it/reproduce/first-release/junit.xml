<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="hostproof: tiny" tests="2" skipped="0" failures="1" errors="0" timestamp="2026-12-27T10:59:21.000+00:00" time="0.091">
    <testsuite name="custom" tests="2" skipped="0" errors="0" failures="1">
        <properties>
            <property name="Host" value="tiny"/>
            <property name="Profile SHA-256" value="20e988a469758203019cdc2baabdf9c472e736747923fd00c97824c1dcb40948"/>
            <property name="Isolation" value="loopback-only network namespace"/>
            <property name="hostproof" value="0.1.0"/>
            <property name="Gate" value="--fail-on must, --spec 2026-01-26"/>
            <property name="Not selected" value="165 checks"/>
            <property name="Started" value="2026-12-27T10:59:21Z"/>
            <property name="Command" value="hostproof run --host tiny.toml &apos;custom/*&apos;"/>
        </properties>
        <testcase name="custom/a" classname="tiny.must">
            <failure message="fail (gates under --fail-on must): step 1 of custom/a, exec echo wrong: the output does not contain &quot;fine&quot;. The output ends:\nwrong" type="fail">a holds
expected  each of the check&apos;s steps succeeds
observed  step 1 of custom/a, exec echo wrong: the output does not contain &quot;fine&quot;. The output ends:
          wrong (journal 1)
gate      gates under --fail-on must
again     hostproof run --host tiny.toml custom/a</failure>
        </testcase>
        <testcase name="custom/b" classname="tiny.must"/>
    </testsuite>
</testsuites>

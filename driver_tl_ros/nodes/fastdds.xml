<?xml version="1.0" encoding="UTF-8"?>
<!-- The nodes receive over UDP. A publisher may keep writing into the shared-memory port of a
     killed subscriber, and then its successor never hears it (eProsima/Fast-DDS#5469, #4737). -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <participant profile_name="driver_tl" is_default_profile="true">
      <rtps>
        <defaultUnicastLocatorList>
          <locator><udpv4/></locator>
        </defaultUnicastLocatorList>
        <listenSocketBufferSize>4194304</listenSocketBufferSize>
        <!-- Cyclone DDS rejects the type objects of Fast DDS 3, and logs each. Names suffice. -->
        <propertiesPolicy><properties><property>
          <name>fastdds.type_propagation</name><value>disabled</value>
        </property></properties></propertiesPolicy>
      </rtps>
    </participant>
  </profiles>
</dds>
